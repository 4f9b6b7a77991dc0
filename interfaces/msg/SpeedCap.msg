# A limit on driving by the map. The gate obeys the lowest of the latest caps from each source.
builtin_interfaces/Time stamp
string source
float64 speed  # m/s
string reason
