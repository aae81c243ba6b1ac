// What the mouse, a finger and the keyboard do to a lane of the axis.

const LEAST_DRAG_PIXELS = 5;

function listenToPointer(axis, lane) {
  const { plot } = lane;
  const brush = el("div.brush", { hidden: "" });
  const heightOf = (event) => event.clientY - plot.getBoundingClientRect().top;
  let drag = null;
  const endDrag = () => {
    drag = null;
    brush.hidden = true;
  };
  plot.append(brush);
  plot.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    drag = { x: event.clientX, time: axis.toTime(lane, event), pans: event.shiftKey };
    plot.setPointerCapture(event.pointerId);
    axis.point(lane, drag.time, heightOf(event));
  });
  plot.addEventListener("pointermove", (event) => {
    const time = axis.toTime(lane, event);
    if (drag?.pans) {
      axis.shift(drag.time - time);
    } else if (drag) {
      const [a, b] = [axis.toX(lane, drag.time), axis.toX(lane, time)];
      Object.assign(brush.style, { left: `${Math.min(a, b)}px`, width: `${Math.abs(a - b)}px` });
      brush.hidden = false;
    }
    axis.point(lane, time, heightOf(event));
  });
  plot.addEventListener("pointerup", (event) => {
    const time = axis.toTime(lane, event);
    if (drag && Math.abs(event.clientX - drag.x) < LEAST_DRAG_PIXELS)
      lane.pick?.(time, heightOf(event));
    else if (drag && !drag.pans && time !== drag.time)
      axis.show(Math.min(drag.time, time), Math.max(drag.time, time));
    endDrag();
  });
  plot.addEventListener("pointercancel", endDrag);
  plot.addEventListener(
    "pointerleave",
    (event) => event.pointerType !== "touch" && axis.point(null),
  );
  plot.addEventListener("dblclick", () => axis.reset());
  plot.addEventListener(
    "wheel",
    (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      axis.scale(Math.exp(clamp(event.deltaY, -40, 40) / 100), axis.toTime(lane, event));
    },
    { passive: false },
  );
}

function listenToKeys(axis, lane) {
  const pointAt = (time) => axis.point(lane, clamp(time, ...axis.range));
  const move = (direction, pans) => {
    if (pans) return axis.shift((direction * axis.width) / 4);
    if (axis.cursor == null) return pointAt(axis.range[direction > 0 ? 0 : 1]);
    const time = axis.cursor + (direction * axis.width) / 100;
    pointAt(lane.step?.(axis.cursor, time) ?? time);
  };
  const actions = {
    ArrowLeft: (event) => move(-1, event.shiftKey),
    ArrowRight: (event) => move(1, event.shiftKey),
    Home: () => pointAt(0),
    End: () => pointAt(Infinity),
    "+": () => axis.scale(0.5),
    "=": () => axis.scale(0.5),
    "-": () => axis.scale(2),
    0: () => axis.reset(),
    Escape: () => axis.point(null),
    Enter: () => axis.cursor != null && lane.pick?.(axis.cursor),
  };
  lane.plot.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (Object.hasOwn(actions, event.key)) actions[event.key](event);
    else if (lane.key?.(event.key)) pointAt(axis.cursor ?? axis.range[0] + axis.width / 2);
    else return;
    event.preventDefault();
  });
  lane.plot.addEventListener("blur", () => axis.pointed === lane && axis.point(null));
}
