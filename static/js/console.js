// What every page needs. Each module listens on the document, so later content works too.
import "./copy.js";
import "./overlays.js";
import "./time.js";
import "./toast.js";
