import { showCandidates } from "./candidates.js";
import { connectControls, showControls } from "./controls.js";
import { connectGestures } from "./gestures.js";
import { connectPanel, showPanel } from "./panel.js";
import { connectPlayer } from "./player.js";
import { connectSaving } from "./saving.js";
import { showStage } from "./stage.js";
import { subscribe, update } from "./state.js";
import { connectStorage } from "./storage.js";
import { connectTimeline, showTimeline } from "./timeline.js";
import { connectTransport, showTransport } from "./transport.js";
import { connectViewport } from "./viewport.js";

connectStorage();
connectControls();
connectGestures();
connectPanel();
connectPlayer();
connectSaving();
connectTimeline();
connectTransport();
connectViewport();
subscribe(showStage, showTransport, showTimeline, showPanel, showCandidates, showControls);
// Going back to the page, a browser may put old values into the controls after this script has run.
addEventListener("pageshow", () => setTimeout(update));
update();
