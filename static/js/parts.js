// Controls of the parts in a timeline.
