import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createBridge } from "../build/bridge.js";

let bridge;

beforeEach(() => {
  vi.useFakeTimers();
  bridge = createBridge();
});
afterEach(() => vi.useRealTimers());

test("questions wait for their answers, oldest first", async () => {
  const answers = Promise.all([bridge.confirm("Delete?"), bridge.prompt("Name?", "Ada")]);
  expect(await bridge.waitForModal()).toMatchObject({ type: "confirm", message: "Delete?" });
  bridge.respond(false);
  bridge.respond(true);
  expect(await answers).toEqual([false, "Ada"]);
  expect(bridge.pending).toBeNull();
});

test("a wait meets a later event, and leaves no timer", async () => {
  setTimeout(() => bridge.emit("saved", 1), 4000);
  const waiting = bridge.waitForEvent("saved");
  await vi.advanceTimersByTimeAsync(4000);
  expect((await waiting).data).toBe(1);
  expect(vi.getTimerCount()).toBe(0);
});

test("an earlier event is matched once", async () => {
  bridge.emit("saved");
  await bridge.waitForEvent("saved");
  const second = bridge.waitForEvent("saved", 1000).catch((error) => error.message);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await second).toBe('No event "saved" within 1000 ms');
});
