format: 1
name: hall
bounds: [-6.0, -4.0, 9.0, 4.0]
places:
  Porch: [-3.5, 0.0]
  Charger: [-4.0, 2.5]
features:
- kind: wall
  width: 0.2
  line:
  - [0.0, 0.7]
  - [0.0, 3.8]
  - [5.0, 3.8]
  - [5.0, 1.0]
  - [7.2, 1.0]
  - [7.2, -1.0]
  - [5.0, -1.0]
  - [5.0, -3.8]
  - [0.0, -3.8]
  - [0.0, -0.7]
- kind: door
  name: Front door
  width: 1.4
  line:
  - [-0.3, 0.0]
  - [0.3, 0.0]
- kind: lift
  name: Lift
  width: 1.8
  line:
  - [5.0, 0.0]
  - [7.1, 0.0]
floors:
- name: Upstairs
  bounds: [0.0, -4.0, 9.0, 4.0]
  places:
    Office: [2.5, 1.5]
  features:
  - kind: wall
    width: 0.2
    line:
    - [1.0, 3.0]
    - [5.0, 3.0]
    - [5.0, 1.0]
    - [7.2, 1.0]
    - [7.2, -1.0]
    - [5.0, -1.0]
    - [5.0, -2.0]
    - [1.0, -2.0]
    - [1.0, 3.0]
  - kind: lift
    name: Lift
    width: 1.8
    line:
    - [5.0, 0.0]
    - [7.1, 0.0]
