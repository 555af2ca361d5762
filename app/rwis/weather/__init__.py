"""The vocabulary: variables, units, stations, neighbours and the hourly grid."""
