format: 1
name: town
osm: town.osm
datum: {latitude: 50.0, longitude: 8.0}
places:  # Name: [x, y]
  'Café: east': [16.0, 0.5]
features:  # - {kind: keep_out, box: [west, south, east, north]}
  - {kind: keep_out, name: Stairs, outline: [[20.0, 20.0], [20.0, 22.0], [23.0, 22.0], [23.0, 20.0]]}
