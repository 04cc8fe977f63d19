// Types of Tiercel's debug bridge, format 1. Written by `tiercel bridge --types`.

export interface Modal {
  readonly id: number;
  readonly type: "alert" | "confirm" | "prompt";
  readonly message: string;
  readonly defaultValue: string;
}

export interface BridgeEvent<Data = unknown> {
  readonly id: number;
  readonly name: string;
  readonly data: Data;
  /** Milliseconds since 1970. */
  readonly time: number;
}

export interface Hooks {
  /** What `ui.state()` returns. It may be async. */
  state?: () => unknown;
  /** What `ui.invalidate_cache()` calls. It may be async. */
  invalidateCache?: (...keys: string[]) => unknown;
}

export interface Bridge {
  alert(message?: string): Promise<void>;
  confirm(message?: string): Promise<boolean>;
  prompt(message?: string, defaultValue?: string): Promise<string | null>;
  emit(name: string, data?: unknown): void;
  provide(hooks: Hooks): void;

  /** The latest 1,000 events. */
  readonly events: readonly BridgeEvent[];
  /** The oldest modal that has no answer yet. */
  readonly pending: Modal | null;
  respond(value?: boolean | string | null): void;
  /** Timeouts are in milliseconds. */
  waitForModal(timeout?: number): Promise<Modal>;
  /** The oldest event of this name that no earlier wait has taken. */
  waitForEvent<Data = unknown>(name: string, timeout?: number): Promise<BridgeEvent<Data>>;
  state(): unknown;
  invalidateCache(...keys: string[]): unknown;
}

export function createBridge(): Bridge;
export const bridge: Bridge;

declare global {
  var __tiercel: Bridge | undefined;
}
