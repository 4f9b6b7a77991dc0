# A world small enough for a delivery to take seconds.
datum: {latitude: 48.1, longitude: 11.6}
places:
  Post Room: [0, 0]
  Lecture Hall: [11, 1]
  Lecture Annexe: [4, 4]
  Vault: [5, -6]
markers:
  Lecture Hall: {id: 3, at: [11.9, 1], facing_deg: 180}
features:
  - {kind: footpath, line: [[-1, 0], [12, 1]], width: 3}
  - {kind: building, name: Lecture Hall, box: [13, -3, 17, 5]}
  - {kind: building, name: Post Room, box: [-6, -3, -2, 3]}
  - {kind: building, name: Vault, outline: [[2, -9], [8, -9], [8, -3], [2, -3]], holes: [[[3, -8], [7, -8], [7, -4], [3, -4]]]}
  - {kind: tree, at: [[2, 3], [8, 4]]}
