// A total or a function over commits.
