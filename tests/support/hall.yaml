# A porch, a door, a lobby and a lift, with one room upstairs.
format: 1
name: hall
bounds: [-6, -4, 9, 4]
places: {Porch: [-3.5, 0], Charger: [-4, 2.5]}
features:
  - {kind: wall, line: [[0, 0.7], [0, 3.8], [5, 3.8], [5, 1], [7.2, 1], [7.2, -1], [5, -1], [5, -3.8], [0, -3.8], [0, -0.7]], width: 0.2}
  - {kind: door, name: Front door, line: [[-0.3, 0], [0.3, 0]], width: 1.4}
  - {kind: lift, name: Lift, line: [[5, 0], [7.1, 0]], width: 1.8}
floors:
  - name: Upstairs
    bounds: [0, -4, 9, 4]
    places: {Office: [2.5, 1.5]}
    features:
      - {kind: wall, line: [[1, 3], [5, 3], [5, 1], [7.2, 1], [7.2, -1], [5, -1], [5, -2], [1, -2], [1, 3]], width: 0.2}
      - {kind: lift, name: Lift, line: [[5, 0], [7.1, 0]], width: 1.8}
