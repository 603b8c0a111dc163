// Browsers allow six connections to a host, so all tabs share this worker's one stream.
import { listen } from "./stream.js";

const tabs = new BroadcastChannel("warrant-versions");
let latest;

listen((versions) => {
  latest = versions;
  tabs.postMessage(versions);
});

self.onconnect = ({ ports: [tab] }) => {
  if (latest !== undefined) tab.postMessage(latest);
};
