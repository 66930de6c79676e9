import os

# Ray runs only inside `Sealed`. Without this, a stray call would start it in the tests' process.
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"
