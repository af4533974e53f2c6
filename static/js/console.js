// What every page needs. Each module listens on the document, so later content works too.
import "./assigning.js";
import "./copy.js";
import "./drafts.js";
import "./local-time.js";
import "./notes.js";
import "./overlays.js";
import "./pulse.js";
import "./shortcuts.js";
import "./time.js";
import "./toast.js";
