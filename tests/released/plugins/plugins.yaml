# courier deliver --world room --from Door --to Shelf --pedestrians 0 --settings examples/plugins.yaml
format: 1
plugins:
  planner: plugins.py:Beeline
  controller: plugins.py:PurePursuit
  sensor: plugins.py:Sonar
