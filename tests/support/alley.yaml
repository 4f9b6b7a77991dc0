# Two small yards, and between them a way that is too narrow for two robots.
format: 1
name: alley
bounds: [-11, -6, 11, 6]
places: {West: [-7, 0], East: [7, 0]}
features:
  - {kind: building, box: [-1.5, 0.7, 1.5, 6]}
  - {kind: building, box: [-1.5, -6, 1.5, -0.7]}
  - {kind: narrow, name: Alley, line: [[-1.5, 0], [1.5, 0]], width: 1.4}
