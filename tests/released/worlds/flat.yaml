format: 1
name: town
credit: © OpenStreetMap contributors, ODbL 1.0
datum: {latitude: 50.0, longitude: 8.0}
bounds: [-79.999, -59.996, 79.997, 59.998]
places:
  East Hall: [16.0, 0.0]
  West Hall: [11.25, 0.0]
features:
- kind: footpath
  line:
  - [-16.002, 0.0]
  - [-14.002, 0.0]
- kind: footpath
  width: 3.0
  line:
  - [-14.002, 0.0]
  - [14.002, 0.0]
- kind: footpath
  line:
  - [14.002, 0.0]
  - [16.002, 0.0]
- kind: building
  name: West Hall
  outline:
  - [-18.999, 5.995]
  - [-18.999, -5.995]
  - [-31.001, -5.995]
  - [-31.001, 5.995]
- kind: building
  name: East Hall
  outline:
  - [31.001, 5.995]
  - [31.001, -5.995]
  - [18.999, -5.995]
  - [18.999, 5.995]
- kind: water
  outline:
  - [-10.002, -59.996]
  - [-10.001, 59.998]
  - [10.001, 59.998]
  - [10.002, -59.996]
