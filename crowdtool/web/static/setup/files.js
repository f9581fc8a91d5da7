// Choosing a file on the machine that runs crowdtool. A browser's own dialog does not tell the path.
import {$, html, json} from "../page.js";
import {button} from "./controls.js";

let folder = "";

/** Calls `choose(path, isFolder)` with a video or a folder of frames, or else with one of the `images`. */
export function browse(images, choose) {
  const dialog = $("#files"), use = $("#files-use"), remark = $("#files p");
  const pick = (...what) => (dialog.close(), choose(...what));
  async function open(path) {
    const found = await json(`api/folder?${new URLSearchParams({path, images})}`, null, 60).catch(error => void (remark.textContent = error.message));
    if (!found) return;
    $("#files input").value = folder = found.folder;
    const entries = [{name: "..", path: found.above}, ...found.entries];
    $("#files ul").replaceChildren(...entries.map(({name, path, file}) =>
      html("li", {}, button(name, () => file ? pick(path, false) : open(path), {class: file ? "file" : "folder"}))));
    remark.textContent = found.more ? `${found.more} more are not listed. Type the path of any of them.` : "";
    Object.assign(use, {hidden: images || !found.images, textContent: `Use these ${found.images} images`});
  }
  $("#files h1").textContent = images ? "Choose the plan's image" : "Choose a video, or a folder of frames";
  $("#files form").onsubmit = event => (event.preventDefault(), open($("#files input").value));
  $("#files-cancel").onclick = () => dialog.close();
  Object.assign(use, {hidden: true, onclick: () => pick(folder, true)});
  dialog.showModal();
  open(folder);
}
