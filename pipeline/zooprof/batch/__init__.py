"""Discovery, batching, the worker task and the cluster. Only this package imports Dask."""
