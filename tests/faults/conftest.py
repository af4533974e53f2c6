from tests.support import cluster

# The run brings its own cluster, so the suite's second pass would only repeat it.
collect_ignore = ["test_short_run.py"] if cluster.ENABLED else []
