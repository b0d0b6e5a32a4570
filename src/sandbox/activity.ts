import { InfrastructureError } from "../errors.js";
import type { Image, Sandbox } from "./contract.js";

/** What one engine has under way, so that equal images are made once and `close` leaves nothing behind. */
export class Activity {
  private readonly sandboxes = new Set<Sandbox>();
  private readonly starting = new Set<Promise<unknown>>();
  private readonly images = new Map<string, Promise<Image>>();
  private closed = false;

  assertOpen(): void {
    if (this.closed) throw new InfrastructureError("The sandbox engine was closed");
  }

  async start<T extends Sandbox>(create: (onClosed: (sandbox: Sandbox) => void) => Promise<T>): Promise<T> {
    this.assertOpen();
    const started = create((sandbox) => this.sandboxes.delete(sandbox)).then((sandbox) => {
      this.sandboxes.add(sandbox);
      return sandbox;
    });
    this.starting.add(started);
    const sandbox = await started.finally(() => this.starting.delete(started));
    this.assertOpen();
    return sandbox;
  }

  async image(key: string, make: () => Promise<Image>): Promise<Image> {
    this.assertOpen();
    const image = this.images.get(key) ?? make().finally(() => this.images.delete(key));
    this.images.set(key, image);
    return image;
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.allSettled(this.starting);
    await Promise.allSettled([...this.sandboxes].map((sandbox) => sandbox.close()));
  }
}
