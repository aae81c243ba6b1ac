// The boxes of the flame graph. A box is one frame, a line that calls itself however deep, or a run
// of libraries' frames folded into one.

// Private names, such as torch's wrappers of a call, say less than the library's name alone.
const labelOfRun = ({ library, name }) =>
  /(^|\.)(_(?!_)|<)[^.]*$/.test(name) ? library : `${library} ${name}`;

class CallTree {
  // A box keeps its id from one tree to the next, so that a live page keeps its zoom and focus.
  ids = new Map();

  child(parent, frame, isRun) {
    const key = `${parent.id}\n${isRun ? labelOfRun(frame) : `${frame.path}\n${frame.name}`}`;
    if (!this.ids.has(key)) this.ids.set(key, this.ids.size + 1);
    const id = this.ids.get(key);
    if (!this.boxes.has(id)) {
      const label = isRun ? labelOfRun(frame) : frame.label;
      this.boxes.set(id, { id, parent, frame, isRun, label, children: [], ...noTime() });
      parent.children.push(this.boxes.get(id));
    }
    return this.boxes.get(id);
  }

  // `times` is by frame. The runs whose ids are in `opened` have their frames as boxes below them.
  build(frames, times, folds, opened) {
    this.root = { id: 0, label: "All", children: [], ...noTime() };
    this.boxes = new Map([[0, this.root]]);
    const boxOf = new Map([[null, this.root]]);
    for (const frame of frames) {
      let box = boxOf.get(frame.caller);
      if (folds && !frame.isUsers && (!frame.caller || frame.caller.isUsers))
        box = this.child(box, frame, true);
      const recurs = !box.isRun && isSameLine(frame, box.frame);
      if (recurs) box.recurs = true;
      const isFolded = recurs || (box.isRun && !frame.isUsers && !opened.has(box.id));
      boxOf.set(frame, isFolded ? box : this.child(box, frame, false));
    }
    for (const [frame, time] of times) {
      const box = boxOf.get(frame);
      addTime(box, time);
      if (box.isRun && time.seconds > (box.busiest?.seconds ?? 0))
        box.busiest = { frame, seconds: time.seconds };
    }
    for (const box of [...this.boxes.values()].reverse()) {
      box.children = box.children.filter((child) => child.seconds > 0);
      box.children.sort((a, b) => b.seconds - a.seconds || a.id - b.id);
      if (box.parent) addTime(box.parent, box);
    }
  }
}

// From the root down to the box.
function pathTo(box) {
  const path = [];
  for (; box; box = box.parent) path.unshift(box);
  return path;
}
