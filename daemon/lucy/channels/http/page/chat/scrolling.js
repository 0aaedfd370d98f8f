// A view that follows its end until the reader scrolls up, and keeps its place as lines are added.

import { useLayoutEffect, useRef, useState } from "../html.js";

const NEAR = 40; // pixels from the end

/** `hasEnd` is false while the newest lines are not among those shown. */
export function useScrolling(followsAtFirst, hasEnd) {
  const frame = useRef();
  const [following, setFollowing] = useState(followsAtFirst);
  const now = useRef({ following, top: 0 }).current;

  function pin() {
    if (!now.following || !frame.current) return;
    frame.current.scrollTop = frame.current.scrollHeight;
    now.top = frame.current.scrollTop;
  }
  function follow(on) {
    setFollowing((now.following = on));
    pin();
  }
  // Text may grow faster than scroll events come, so only a move upwards means that the reader left.
  function onScroll() {
    const { scrollTop, scrollHeight, clientHeight } = frame.current;
    const left = scrollHeight - scrollTop - clientHeight;
    if (scrollTop < now.top && left > 2) follow(false);
    else if (!now.following && hasEnd && left < NEAR && scrollTop > now.top) follow(true);
    now.top = frame.current.scrollTop;
  }
  const line = (id) => frame.current.querySelector(`[data-item="${id}"]`);

  /** Returns a function that puts the line which is now at the top back where it is now. */
  function hold() {
    const lines = [...frame.current.querySelectorAll("[data-item]")];
    const edge = frame.current.getBoundingClientRect().top;
    const seen = lines.find((one) => one.getBoundingClientRect().top >= edge) ?? lines.at(-1);
    const top = seen?.getBoundingClientRect().top;
    return () => {
      if (seen?.isConnected) frame.current.scrollTop += seen.getBoundingClientRect().top - top;
      now.top = frame.current.scrollTop;
    };
  }
  function reveal(element) {
    follow(false);
    element.scrollIntoView({ block: element.offsetHeight > frame.current.clientHeight ? "start" : "center" });
    element.focus({ preventScroll: true });
    now.top = frame.current.scrollTop;
    const { scrollTop, scrollHeight, clientHeight } = frame.current;
    if (hasEnd && scrollHeight - scrollTop - clientHeight < 2) follow(true);
  }
  useLayoutEffect(() => {
    const growth = new ResizeObserver(pin);
    for (const element of [frame.current, frame.current.firstElementChild]) growth.observe(element);
    return () => growth.disconnect();
  }, []);
  useLayoutEffect(pin);
  return { frame, following, follow, onScroll, line, hold, reveal };
}
