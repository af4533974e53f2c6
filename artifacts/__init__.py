"""A content-addressed store. It knows nothing of who may read a blob."""
