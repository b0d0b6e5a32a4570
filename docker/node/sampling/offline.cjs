// The local sandbox has the network, so a workload that needs it would pass there and fail in Docker.
const { Socket } = require("node:net");

const LOOPBACK = /^(?:localhost|127\.[\d.]+|::1?|0\.0\.0\.0)$/;

/** `fetch`, `http` and `tls` all connect through this method. */
function refuseNetwork() {
  const connect = Socket.prototype.connect;
  Socket.prototype.connect = /** @this {Socket} */ function (/** @type {any[]} */ ...args) {
    const [first, second] = args.flat();
    const host = typeof first === "object" ? first.host : second;
    if (typeof host === "string" && !LOOPBACK.test(host))
      throw new Error(`A workload may not use the network (${host}).`);
    return Reflect.apply(connect, this, args);
  };
}

module.exports = { refuseNetwork };
