"""Component trees: nested components with their values inline, changed by patches."""
