format: 1
image: map.pgm
mode: trinary
resolution: 0.1
origin: [-5.0, -3.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
datum: {latitude: 47.0, longitude: 8.0}
