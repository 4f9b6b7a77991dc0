# One street with one crossing, and a way round the Shop for when the straight one is closed.
bounds: [-40, -12, 40, 14]
places:
  Kiosk: [0, -5]
  Shop: [0, 5]
  Depot: [12, 5]
features:
  - {kind: street, name: High Street, line: [[-40, 0], [40, 0]], width: 4.6}
  - {kind: crossing, name: Zebra, line: [[0, -2.3], [0, 2.3]]}
  - {kind: footpath, line: [[0, -6], [0, 5]]}
  - {kind: footpath, line: [[0, 5], [12, 5]]}
  - {kind: footpath, line: [[0, 5], [0, 9], [12, 9], [12, 5]]}
  - {kind: building, box: [-6, -11, 6, -8]}
  - {kind: building, box: [-8, 6, -3, 12]}
  - {kind: building, box: [15, 6, 19, 12]}
  - {kind: building, box: [22, -11, 34, -8]}  # far enough to show that the air is clear
  - {kind: building, box: [22, 8, 34, 12]}
