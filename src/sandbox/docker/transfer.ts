// Saves layers to a file, and loads them on another machine.

import { createReadStream, createWriteStream } from "node:fs";
import { pipeline as connect, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import type Docker from "dockerode";
import { extract, type Pack, pack } from "tar-stream";
import { z } from "zod";
import { InfrastructureError, InputError, messageOf } from "../../errors.js";
import { replaceFile } from "../../io/write.js";
import { hashFile, hashJson } from "../../store/hash.js";
import type { Image, LayerSpec, LayerTransfer, SavedLayers } from "../contract.js";
import {
  ask,
  CONFLICT,
  findImage,
  followProgress,
  NOT_FOUND,
  shortenName,
  unless,
  withIdleContainer,
} from "./client.js";
import { makeLabels } from "./container.js";

const TRANSFER_SECONDS = 4 * 3600;
/** How the key of an image that came from a file starts. */
export const LOADED = "loaded-";
const MANIFEST = "manifest.json";
const MAX_MANIFEST_BYTES = 16 * 2 ** 20;
/** Configurations and layers, in the layouts of Podman, and of Docker before and since 25. */
const CONTENT = /^(?:[0-9a-f]{64}(?:\.json|\.tar|\/layer\.tar)|blobs\/sha256\/[0-9a-f]{64})$/;
const SHARED_LAYER = /^\.\.\/[0-9a-f]{64}\/layer\.tar$/;

type Saved = SavedLayers["layers"][number];

/** What this file needs of the engine. */
interface LayerHost {
  docker: Docker;
  workspaceId: string;
  nameImage(image: Pick<Image, "key">): string;
  /** Checks the engine and its disk. */
  platform(): Promise<string>;
  /** A layer with nothing in it. */
  bare(baseImage: string): Promise<Image>;
}

/** What is loaded serves only the command that loaded it, so a stranger's layers cannot get into other work. */
export class DockerLayers implements LayerTransfer {
  /** For each image that the engine has returned, the layer at its bottom. */
  private readonly origins = new Map<string, Saved>();
  private readonly loadedLayers = new Map<string, Image>();
  private readonly loadedBases = new Map<string, Image>();

  constructor(private readonly host: LayerHost) {}

  noteLayer(image: Image, spec: LayerSpec): void {
    if (!image.base) return;
    const content_key = spec.contentKey ?? spec.key;
    this.origins.set(image.key, {
      image: this.host.nameImage(image),
      content_key,
      asked_base: spec.baseImage,
      base: image.base,
    });
  }

  noteAbove(image: Image, below: Image): void {
    const origin = this.origins.get(below.key);
    if (origin) this.origins.set(image.key, origin);
  }

  findLayer(spec: LayerSpec): Image | undefined {
    return this.loadedLayers.get(spec.contentKey ?? spec.key);
  }

  findBase(name: string): Image | undefined {
    return this.loadedBases.get(name);
  }

  async save(images: Image[], file: string): Promise<SavedLayers> {
    if (images.length === 0) throw new RangeError("There is no image to save");
    const platform = await this.host.platform();
    const found = new Map<string, Saved>();
    for (const image of images) {
      const layer = this.getOrigin(image);
      const base = { ...this.getOrigin(await this.host.bare(layer.asked_base)), content_key: null };
      for (const entry of [layer, base]) found.set(hashJson(entry), entry);
    }
    const layers = [...found.values()];
    const names = [...new Set(layers.map(({ image }) => image))];
    const stream = await ask("save images", saveAll(this.host.docker, names), TRANSFER_SECONDS);
    await writeImageFile(stream, file).catch((error) => {
      throw new InfrastructureError(`Could not write ${file}: ${messageOf(error)}`);
    });
    return { sha256: await hashImageFile(file), platform, layers };
  }

  async load(saved: SavedLayers, file: string): Promise<void> {
    const platform = await this.host.platform();
    if (saved.platform !== platform) {
      throw new InputError(
        `The images in ${file} are for ${JSON.stringify(saved.platform)}, but the engine runs ${platform}, ` +
          "and emulation would distort timings.",
      );
    }
    const toKey = (name: string): string => LOADED + hashJson([saved.sha256, name]).slice(0, 24);
    const missing = new Map<string, string>();
    for (const { image } of saved.layers) {
      const name = this.host.nameImage({ key: toKey(image) });
      if (!(await findImage(this.host.docker, name))) missing.set(image, toKey(image));
    }
    if (missing.size > 0) {
      if ((await hashImageFile(file)) !== saved.sha256) {
        throw new InputError(`${file} is damaged or incomplete: its SHA-256 is not the recorded one. Copy it again.`);
      }
      await this.receive(file, missing);
    }
    for (const { image, content_key, asked_base, base } of saved.layers) {
      const loaded = { key: toKey(image), base };
      if (content_key !== null) this.loadedLayers.set(content_key, loaded);
      else for (const name of [asked_base, base.name]) this.loadedBases.set(name, loaded);
    }
  }

  private getOrigin({ key }: Image): Saved {
    const origin = this.origins.get(key);
    if (!origin) throw new RangeError(`The image ${key} does not come from this engine`);
    return origin;
  }

  /** `keys` gives, for a name in the file, the key that its image gets here. */
  private async receive(file: string, keys: Map<string, string>): Promise<void> {
    const { docker, nameImage } = this.host;
    const nameArrival = (key: string): string => nameImage({ key: `${key}-arriving` });
    const tar = renameImages(file, new Map([...keys].map(([name, key]) => [name, nameArrival(key)])));
    const unreadable = new Promise<never>((_, reject) => tar.on("error", reject));
    try {
      const loading = docker.loadImage(tar, { quiet: true }).then((events) => followProgress(events as Readable));
      await Promise.race([unreadable, ask("load images", loading, TRANSFER_SECONDS)]);
      for (const key of keys.values()) await this.adopt(nameArrival(key), key);
    } finally {
      tar.destroy();
      for (const key of keys.values()) {
        await ask("remove an image", unless([NOT_FOUND, CONFLICT], docker.getImage(nameArrival(key)).remove()));
      }
    }
  }

  /** An image arrives with the labels of the workspace that made it. Only a commit can give it ours, for `clean`. */
  private async adopt(arrival: string, key: string): Promise<void> {
    const { docker, workspaceId, nameImage } = this.host;
    const options = { Image: arrival, Cmd: ["/bin/sh"], Labels: makeLabels(workspaceId, "layer") };
    const [repo, tag] = nameImage({ key }).split(":");
    await withIdleContainer(docker, { ...options, HostConfig: { NetworkMode: "none" } }, (container) =>
      ask("save an image", container.commit({ repo, tag })),
    );
  }
}

/** dockerode can save only one image at a time, which would repeat the base image for each. */
function saveAll(docker: Docker, names: string[]): Promise<Readable> {
  const statusCodes = { 200: true, 500: "server error" };
  const call = { path: "/images/get?", method: "GET", options: { names }, isStream: true, statusCodes };
  return new Promise((resolve, reject) => {
    docker.modem.dial(call, (error, stream) => (error ? reject(error) : resolve(stream as Readable)));
  });
}

const content = z.string().regex(CONTENT);
const manifestSchema = z.array(
  z.object({ Config: content, Layers: z.array(content), RepoTags: z.array(z.string()).nullish() }),
);

/** Compresses what `docker save` gives into a file that is whole or absent. */
function writeImageFile(saved: NodeJS.ReadableStream, file: string): Promise<void> {
  return replaceFile(file, (draft) => pipeline(saved, createGzip({ level: 1 }), createWriteStream(draft)));
}

export async function hashImageFile(file: string): Promise<string> {
  return hashFile(file).catch((error) => {
    throw new InputError(`Cannot read the saved images: ${messageOf(error)}`);
  });
}

/**
 * The file as `docker load` should see it. An engine gives images whatever names their file asks for, and so would let
 * a stranger's replace `python:3.12`. Here only content passes, and the images in `names` get the names given there.
 */
function renameImages(file: string, names: Map<string, string>): Readable {
  const output = pack();
  const stream = Readable.from(output);
  copy(file, names, output).catch((error) => {
    const reason = error instanceof z.ZodError ? "its manifest is not Docker's" : messageOf(error);
    output.destroy(new InputError(`${file} does not hold the images that it should: ${reason}`));
  });
  return stream;
}

async function copy(file: string, names: Map<string, string>, output: Pack): Promise<void> {
  const entries = extract();
  connect(createReadStream(file), createGunzip(), entries, () => {});
  let manifest: unknown = [];
  for await (const entry of entries) {
    const { name, type, size = 0, linkname } = entry.header;
    if (name === MANIFEST && size <= MAX_MANIFEST_BYTES) {
      manifest = JSON.parse((await buffer(entry)).toString());
    } else if (CONTENT.test(name) && type === "file") {
      await pipeline(entry, output.entry({ name, size }));
    } else {
      if (CONTENT.test(name) && SHARED_LAYER.test(linkname ?? "")) output.entry({ name, type: "symlink", linkname });
      entry.resume();
    }
  }
  const images = manifestSchema.parse(manifest);
  const renamed = [...names].map(([name, renaming]) => {
    const image = images.find(({ RepoTags }) => RepoTags?.map(shortenName).includes(name));
    if (!image) throw new Error(`${JSON.stringify(name)} is missing`);
    return { ...image, RepoTags: [renaming] };
  });
  output.entry({ name: MANIFEST }, JSON.stringify(renamed));
  output.finalize();
}
