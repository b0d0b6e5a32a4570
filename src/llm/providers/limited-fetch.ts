const MAX_REPLY_BYTES = 256 * 2 ** 20;

/** A server that never stops talking is cut off. The limit allows for a whole batch's answers. */
export async function limitedFetch(url: string | URL | Request, options?: RequestInit): Promise<Response> {
  const response = await fetch(url, options);
  if (!response.body) return response;
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      bytes += chunk.length;
      if (bytes > MAX_REPLY_BYTES) throw new Error(`The reply is over the limit of ${MAX_REPLY_BYTES / 2 ** 20} MiB`);
      stream.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(counter), response);
}
