# An invented college, 124 m by 120 m. Coordinates are metres east and north of the datum.
# docs/worlds.md describes the format.
format: 1
name: campus
datum: {latitude: 52.2053, longitude: 0.1218}
bounds: [-62, -70, 62, 50]

places:
  Mail Room: [-43, -26.5]
  Library: [0, 26.5]
  Science Hall: [38.5, 12]
  Engineering: [31, -26.5]
  Cafe: [-8, -28.5]
  Arts Centre: [-37.5, 6]
  North Residence: [-38, 30.5]
  Observatory: [52, 37.5]
  Charger: [-38, -26.5]
  Sports Hall: [-8, -58.5]

# Each stands 0.9 m beyond its place. The Cafe, the Observatory and the Sports Hall have none.
markers:
  Mail Room: {id: 1, at: [-43, -27.4], facing_deg: 90}
  Library: {id: 2, at: [0, 27.4], facing_deg: -90}
  Science Hall: {id: 3, at: [39.4, 12], facing_deg: 180}
  Engineering: {id: 4, at: [31, -27.4], facing_deg: 90}
  Arts Centre: {id: 5, at: [-38.4, 6], facing_deg: 0}
  North Residence: {id: 6, at: [-38, 31.4], facing_deg: -90}
  Charger: {id: 0, at: [-38, -27.4], facing_deg: 90}

floors:
  - name: Science Hall, upstairs
    bounds: [41, -6, 57, 24]
    places:
      Physics Lab: [45, 20]
      Staff Room: [44, -3]
    features:
      - kind: building  # a landing, a corridor and the lab
        outline: [[41, -6], [57, -6], [57, 24], [41, 24]]
        holes:
          - [[41.4, -5.6], [51, -5.6], [51, 1.4], [51.2, 1.4], [51.2, 1.1], [53.2, 1.1], [53.2, 2.9], [51.2, 2.9],
             [51.2, 2.6], [51, 2.6], [51, 6], [47.5, 6], [47.5, 16], [52, 16], [52, 23.6], [41.4, 23.6], [41.4, 16],
             [44.5, 16], [44.5, 6], [41.4, 6]]
      - {kind: floor, box: [41, -6, 57, 24]}
      - {kind: lift, name: Science Hall lift, line: [[51.1, 2], [53.2, 2]], width: 1.8}
      - {kind: steps, box: [48.5, -5.6, 51, -3]}

features:
  # Buildings
  - {kind: building, name: Library, outline: [[-18, 32], [-7, 32], [-7, 29], [7, 29], [7, 32], [18, 32], [18, 45], [-18, 45]]}
  - kind: building  # its outline runs in through the door, round the lobby and round the lift's car
    name: Science Hall
    outline: [[41, -6], [57, -6], [57, 24], [41, 24], [41, 17], [40.2, 17], [40.2, 15], [41, 15],
              [41, 4.7], [41.4, 4.7], [41.4, 8], [51, 8], [51, 2.6], [51.2, 2.6], [51.2, 2.9], [53.2, 2.9],
              [53.2, 1.1], [51.2, 1.1], [51.2, 1.4], [51, 1.4], [51, -2], [41.4, -2], [41.4, 3.3], [41, 3.3]]
  - {kind: building, name: Engineering, outline: [[20, -45], [56, -45], [56, -20], [44, -20], [44, -29], [20, -29]]}
  - {kind: building, name: Cafe, outline: [[-17, -42], [1, -42], [1, -34], [-2, -31], [-14, -31], [-17, -34]]}
  - {kind: building, name: Mail Room, box: [-54, -41, -34, -29]}
  - {kind: building, name: Arts Centre, outline: [[-57, -10], [-40, -10], [-40, 18], [-57, 18]], holes: [[[-53, -2], [-45, -2], [-45, 10], [-53, 10]]]}
  - {kind: building, name: North Residence, outline: [[-56, 26], [-47, 26], [-47, 33], [-26, 33], [-26, 44], [-56, 44]]}
  - {kind: building, name: Observatory, outline: [[50, 40], [54, 40], [56.5, 42.5], [56.5, 45.5], [54, 48], [50, 48], [47.5, 45.5], [47.5, 42.5]]}
  # The narrow passage, 1.8 m wide, runs between these two.
  - {kind: building, name: Workshop, box: [24, 28, 34.1, 35]}
  - {kind: building, name: Greenhouse, box: [35.9, 28, 46, 35]}

  # Lawns and the pond
  - {kind: lawn, box: [-32, -22, 33, 22]}
  - {kind: lawn, box: [-32, -46, -19, -27]}
  - {kind: lawn, box: [3, -46, 18, -27]}
  - {kind: lawn, box: [20, 39, 45, 48]}
  - {kind: lawn, box: [-60, -22, -37, -12]}
  - {kind: water, outline: [[17, -6], [20, -4], [25, -4], [28, -6], [28.5, -10], [26, -12], [22, -11], [18, -8.5]]}

  # Paths: a ring round the quad, a cross and two diagonals through it, and spurs to the doors
  - {kind: footpath, line: [[-34, -24], [35, -24], [35, 24], [-34, 24], [-34, -24]], width: 3.6}
  - {kind: footpath, line: [[-34, 0], [35, 0]], width: 3}
  - {kind: footpath, line: [[0, -24], [0, 28]], width: 3}
  - {kind: footpath, line: [[-34, -24], [0, 0], [35, 24]], width: 2.5}
  - {kind: footpath, line: [[-34, 24], [0, 0]], width: 2.5}
  - {kind: plaza, at: [0, 0], width: 15}
  - {kind: plaza, box: [-9, 24, 9, 29]}
  - {kind: plaza, box: [-18, -31, 2, -24]}
  - {kind: footpath, line: [[-34, -24], [-43, -24], [-43, -28]], width: 3}
  - {kind: footpath, line: [[-38, -24], [-38, -27.5]], width: 2.5}
  - {kind: footpath, line: [[31, -24], [31, -28]], width: 3}
  - {kind: footpath, line: [[35, 12], [40, 12]], width: 3}
  - {kind: footpath, line: [[35, 4], [41, 4]], width: 3}
  - {kind: floor, box: [41, -2, 53.2, 8]}
  - {kind: footpath, line: [[-34, 6], [-39, 6]], width: 3}
  - {kind: footpath, line: [[-34, 24], [-38, 27], [-38, 32]], width: 3}
  - {kind: footpath, line: [[35, 24], [35, 37.5]], width: 1.8}
  - {kind: footpath, line: [[21, 24], [21, 37.5], [42.2, 37.5]], width: 2.5}
  - {kind: footpath, line: [[10, -24], [10, -47]], width: 2.5}
  - {kind: footpath, line: [[-26, -24], [-26, -47]], width: 2.5}

  # Passages, each drawn along the way through it
  - {kind: door, name: Science Hall door, line: [[40.9, 4], [41.5, 4]], width: 1.4}
  - {kind: lift, name: Science Hall lift, line: [[51.1, 2], [53.2, 2]], width: 1.8}
  - {kind: narrow, name: Workshop passage, line: [[35, 28], [35, 35]], width: 1.8}

  # Steps: the straight way from the fountain to the library is not for wheels
  - {kind: steps, box: [-4, 13, 4, 16]}
  - {kind: hedge, line: [[-14, 14.5], [-4.4, 14.5]]}
  - {kind: hedge, line: [[4.4, 14.5], [14, 14.5]]}

  # Height: a hill in the quad, and the Observatory's terrace, with a ramp of 1 in 12 and steps
  - {kind: hill, at: [-17, 10], width: 32, height: 0.7}
  - {kind: plaza, name: Observatory terrace, box: [47, 35.5, 58, 49], height: 0.4}
  - {kind: footpath, name: Observatory ramp, line: [[42.2, 37.5], [47, 37.5]], width: 2.5, height: [0, 0.4]}
  - {kind: steps, line: [[55.5, 34.6], [55.5, 35.5]], height: [0, 0.4]}

  # Furniture
  - {kind: wall, name: Fountain, at: [0, 0], width: 4}
  - {kind: wall, line: [[-60, 22], [-42, 22]]}
  - {kind: bench, line: [[-20, 2.4], [-18.2, 2.4]]}
  - {kind: bench, line: [[-14, -2.4], [-12.2, -2.4]]}
  - {kind: bench, line: [[14, 2.4], [15.8, 2.4]]}
  - {kind: bench, line: [[22, -2.4], [23.8, -2.4]]}
  - {kind: bench, line: [[2.4, -15], [2.4, -13.2]]}
  - {kind: bench, line: [[-16.5, -29.5], [-14.7, -29.5]]}
  - {kind: bench, line: [[-7.5, 28.3], [-5.7, 28.3]]}
  - {kind: bench, line: [[5.7, 28.3], [7.5, 28.3]]}
  - {kind: bollard, at: [[9.1, -43], [10.9, -43], [-26.9, -43], [-25.1, -43], [-30, 0.9], [-30, -0.9], [31, 0.9], [31, -0.9]]}
  - kind: tree
    at: [[-22, -20.5], [-14, -20.5], [-6, -20.5], [6, -20.5], [14, -20.5], [22, -20.5], [30, -20.5],
         [-22, 20.5], [-14, 20.5], [-6, 20.5], [6, 20.5], [14, 20.5], [22, 20.5],
         [-30, -14], [-30, -6], [-30, 6], [-30, 14], [31, -14], [31, 6], [31, 14],
         [-21, -7], [-9, -13], [9, -10], [12, -15], [-22, 8], [22, 7],
         [-55, -17], [-48, -16], [-41, -18], [-30, -34], [-22, -38], [6, -36], [15, -33], [15, -41],
         [26, 43], [33, 45], [40, 42], [-22, 30], [42, -13], [50, -12]]

  # South Road has cars and bicycles. The Sports Hall lies beyond it
  - {kind: street, name: South Road, line: [[-62, -50], [62, -50]], width: 4.6}
  - {kind: crossing, name: West crossing, line: [[-26, -47.7], [-26, -52.3]]}
  - {kind: crossing, name: East crossing, line: [[10, -47.7], [10, -52.3]]}
  - {kind: footpath, line: [[-26, -47], [-26, -56.5], [10, -56.5], [10, -47]], width: 2.5}
  - {kind: footpath, line: [[-8, -56.5], [-8, -60]], width: 3}
  - {kind: building, name: Sports Hall, outline: [[-30, -68], [14, -68], [14, -60], [4, -60], [4, -61], [-20, -61], [-20, -60], [-30, -60]]}

  # Among the cafe's tables
  - {kind: slow, name: Cafe terrace, box: [-18, -31, 2, -27.5], speed: 0.8}
