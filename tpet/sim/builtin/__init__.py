"""The built-in engine: CityFlow's traffic model, compiled with Numba."""
