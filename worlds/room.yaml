# An invented room, 7 m by 5 m, for the stand-in bases. docs/worlds.md describes the format.
format: 1
name: room
bounds: [-2.5, -3, 5.5, 3]

places:
  Door: [0, 0]
  Desk: [3.2, 0.9]
  Shelf: [2.8, -1.2]

features:
  - {kind: floor, box: [-2, -2.5, 5, 2.5]}
  - {kind: wall, line: [[-2, -2.5], [5, -2.5], [5, 2.5], [-2, 2.5], [-2, -2.5]], width: 0.1}
  - {kind: bench, name: desk, box: [2.6, 1.9, 4.2, 2.45]}
  - {kind: wall, name: shelf, box: [3.9, -2.45, 4.95, -1.4]}
  - {kind: wall, name: cupboard, box: [-1.95, 1.6, -0.8, 2.45]}
  - {kind: bollard, name: bin, at: [1.7, 0.65], width: 0.3}
