import os

# Before torch loads. Its threads otherwise spin against the servers that tests run beside them.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
