"""One search, or one run, spread over the processes of this machine or of a Dask cluster."""
