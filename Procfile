web: python -m bot serve
release: python -m bot migrate
worker: python -m bot worker
