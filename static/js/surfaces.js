// Surfaces and component trees.
