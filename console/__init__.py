"""The pages, their live updates and the rendering of parts."""
