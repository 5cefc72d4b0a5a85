"""A study on Dask distributed.

`dispatch` submits batches of jobs as tasks. Each task, a `relay`, hands its batch to a `host`: a
process beside the Dask worker that keeps the same warm pool as a local run, in a `mirror` of the
user's folders that is made from a `parcel`.
"""
