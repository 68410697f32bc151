// Runs the plan at the end of this file with plain WebGPU. It is JavaScript, typed by comments, so that it needs no build.

/** @typedef {{ groups: [number, number, number], launch: number[] }} Slice */
/** @typedef {{ kernel: number, slots: number[], setLengths: [number, number][], copyLengths: [number, number][], slices: Slice[] }} Pass */
/** @typedef {{ name: string, buffers: { binding: number, writable: boolean }[], reports: boolean }} Kernel */
/** @typedef {{ numbers: [lead: string, scalar: string, offset: number][], tail: string }} Form */
/** @typedef {{ name: string, type: string, form: Form | null, bytes: number, slot: number, length: number, lengthAt: number | null }} Output */
/** @typedef {{ holes: { text: string, form: Form, words: number, radix: string }[], tail: string }} Message */
/** @typedef {{ steps: number[], ask?: { slot: number, next: number }, outputs?: Output[], error?: string }} Leg */
/** @typedef {{ countAt: number, recordsAt: number, capacity: number, kept: number }} Log */
/** @typedef {{ end: number[], later: Uint32Array<ArrayBuffer>[], records: Uint32Array<ArrayBuffer>[] }} Search */
/**
 * @type {{
 *   wgsl: string, slots: number[], launchBinding: number, passAt: number | null, mostPasses: number,
 *   kernels: Kernel[], legs: Leg[], messages: Message[],
 *   status: { binding: number, words: number, recordWords: number, runs: number, logs: [Log, Log] },
 *   steps: ({ clear: number } | { write: number, base64: string } | Pass)[],
 * }}
 */
const plan = JSON.parse(document.getElementById("plan")?.textContent ?? "");
const SHOWN = 100_000;

/** @param {string} title @param {string} text @param {string} id */
function show(title, text, id) {
  const block = Object.assign(document.createElement("pre"), { textContent: text });
  block.dataset.testid = id;
  document.querySelector("main")?.append(Object.assign(document.createElement("h2"), { textContent: title }), block);
}

/** The f16 of these bits, in the fewest digits that give it back. A whole one stays exact. @param {number} bits */
function half(bits) {
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  const step = 2 ** (Math.max(exponent, 1) - 25);
  const x = sign * (exponent ? 1024 + fraction : fraction) * step;
  // Below a power of two, they lie twice as close.
  const reach = (/** @type {number} */ y) => step / (fraction === 0 && exponent > 1 && Math.abs(y) < Math.abs(x) ? 4 : 2);
  return Number.isInteger(x) ? x : ([1, 2, 3, 4, 5].map((n) => Number(x.toPrecision(n))).find((y) => Math.abs(y - x) < reach(y)) ?? x);
}

/** A log holds an f16 as the equal f32. @param {number} x */
function halfBits(x) {
  const size = Math.abs(x);
  const exponent = Math.max(Math.floor(Math.log2(size)), -14);
  const bits = Number.isFinite(x) ? (exponent + 14) * 1024 + size * 2 ** (10 - exponent) : Number.isNaN(x) ? 0x7e00 : 0x7c00;
  return x < 0 || Object.is(x, -0) ? bits | 0x8000 : bits;
}

/** @param {DataView} bytes @param {string} scalar @param {number} at @returns {number | bigint | boolean} */
function number(bytes, scalar, at) {
  if (scalar === "bool") return bytes.getUint32(at, true) !== 0;
  if (scalar === "u64") return bytes.getBigUint64(at, true);
  if (scalar === "i32") return bytes.getInt32(at, true);
  if (scalar === "f16") return half(bytes.getUint16(at, true));
  if (scalar !== "f32") return bytes.getUint32(at, true);
  // The fewest digits that give the same f32 back.
  const x = bytes.getFloat32(at, true);
  return [6, 7, 8, 9].map((n) => Number(x.toPrecision(n))).find((y) => Math.fround(y) === x) ?? x;
}

/** @param {Form} form @param {(scalar: string, offset: number) => unknown} text */
const value = ({ numbers, tail }, text) => numbers.map(([lead, scalar, offset]) => lead + text(scalar, offset)).join("") + tail;

/** Orders records by pass and then by invocation. @param {ArrayLike<number>} a @param {ArrayLike<number>} b */
const order = (a, b) => a[0] - b[0] || a[1] - b[1];

/**
 * Says whether a log's earliest records are known. One that overflowed holds an arbitrary sample, which bounds them for
 * the next run. @param {Log} log @param {Search} search @param {Uint32Array<ArrayBuffer>} words
 */
function narrow(log, search, words) {
  const [size, count] = [plan.status.recordWords, words[log.countAt]];
  const record = (/** @type {number} */ k) => words.slice(log.recordsAt + k * size, log.recordsAt + (k + 1) * size);
  search.records = Array.from({ length: Math.min(count, log.capacity) }, (_, k) => record(k)).sort(order);
  if (count <= log.capacity) {
    search.records.push(...search.later);
    return true;
  }
  search.end = Array.from(search.records[log.kept - 1].subarray(0, 2));
  search.later = search.records.filter((later) => order(later, search.end) >= 0);
  return false;
}

/** @param {Uint32Array<ArrayBuffer>[]} records */
function lines(records) {
  return records.map((record) => {
    let at = 3;
    const { holes, tail } = plan.messages[record[2]];
    const filled = holes.map(({ text, form, words, radix }) => {
      const bytes = new DataView(record.slice(at, (at += words)).buffer);
      return text + value(form, (scalar, offset) => {
        if (scalar === "f16") {
          const bits = halfBits(bytes.getFloat32(offset, true));
          return radix === "Hex" ? `0x${bits.toString(16)}` : half(bits);
        }
        const x = number(bytes, radix === "Hex" && scalar !== "u64" ? "u32" : scalar, offset);
        if (radix === "Hex") return `0x${x.toString(16)}`;
        return radix === "Character" ? String.fromCharCode(Number(x)) : x;
      });
    });
    return filled.join("") + tail;
  });
}

async function run() {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) throw new Error("This browser has no WebGPU, or it is turned off.");
  /** @type {Record<string, number>} */
  const requiredLimits = {};
  for (const name in adapter.limits) requiredLimits[name] = Reflect.get(adapter.limits, name);
  /** @type {GPUFeatureName[]} */
  const requiredFeatures = [];
  if (plan.wgsl.startsWith("enable subgroups;")) requiredFeatures.push("subgroups");
  if (/^enable f16;/m.test(plan.wgsl)) requiredFeatures.push("shader-f16");
  const device = await adapter.requestDevice({ requiredLimits, requiredFeatures });
  /** @type {GPUErrorFilter[]} */
  const scopes = ["internal", "out-of-memory", "validation"];
  for (const scope of scopes) device.pushErrorScope(scope);

  const { STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  /** @param {number} bytes @param {number} usage */
  const create = (bytes, usage) => device.createBuffer({ size: Math.ceil(Math.max(bytes, 1) / 64) * 64, usage: usage | COPY_DST });
  /** @param {(encoder: GPUCommandEncoder) => void} record */
  const submit = (record) => {
    const encoder = device.createCommandEncoder();
    record(encoder);
    device.queue.submit([encoder.finish()]);
  };
  /** @param {GPUBuffer} buffer @param {number} bytes */
  const read = async (buffer, bytes) => {
    const staging = create(bytes, MAP_READ);
    submit((encoder) => encoder.copyBufferToBuffer(buffer, 0, staging, 0, staging.size));
    await staging.mapAsync(GPUMapMode.READ);
    return staging.getMappedRange().slice(0, bytes);
  };

  const slots = plan.slots.map((bytes) => create(bytes, STORAGE | COPY_SRC));
  const status = create(4 * plan.status.words, STORAGE | COPY_SRC);
  const module = device.createShaderModule({ code: plan.wgsl });
  const pipelines = plan.kernels.map(({ name, buffers, reports }) => {
    /** @type {[number, GPUBufferBindingType][]} */
    const bindings = buffers.map(({ binding, writable }) => [binding, writable ? "storage" : "read-only-storage"]);
    bindings.push([plan.launchBinding, "uniform"]);
    if (reports) bindings.push([plan.status.binding, "storage"]);
    const entries = bindings.map(([binding, type]) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } }));
    const layout = device.createBindGroupLayout({ entries });
    const pipeline = device.createComputePipeline({ layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }), compute: { module, entryPoint: name } });
    return { pipeline, layout, numbers: bindings.map(([binding]) => binding) };
  });

  let passes = 0;
  /** @param {(typeof plan.steps)[number]} step */
  const take = (step) => {
    if ("clear" in step) {
      submit((encoder) => encoder.clearBuffer(slots[step.clear]));
    } else if ("write" in step) {
      device.queue.writeBuffer(slots[step.write], 0, Uint8Array.from(atob(step.base64), (c) => c.charCodeAt(0)));
    } else {
      const { pipeline, layout, numbers } = pipelines[step.kernel];
      for (const [at, length] of step.setLengths) device.queue.writeBuffer(status, 4 * at, new Uint32Array([length]));
      // Lengths that earlier kernels shortened go from the status buffer into each dispatch's uniform.
      const launches = step.slices.map(({ launch }) => {
        const uniform = create(4 * launch.length, UNIFORM);
        device.queue.writeBuffer(uniform, 0, Uint32Array.from(launch, (word, at) => (at === plan.passAt ? passes : word)));
        for (const [from, to] of step.copyLengths) submit((encoder) => encoder.copyBufferToBuffer(status, 4 * from, uniform, 4 * to, 4));
        return uniform;
      });
      step.slices.forEach(({ groups }, k) => {
        const buffers = [...step.slots.map((slot) => slots[slot]), launches[k], status];
        const entries = numbers.map((binding, position) => ({ binding, resource: { buffer: buffers[position] } }));
        submit((encoder) => {
          const pass = encoder.beginComputePass();
          pass.setPipeline(pipeline);
          pass.setBindGroup(0, device.createBindGroup({ layout, entries }));
          pass.dispatchWorkgroups(...groups);
          pass.end();
        });
      });
      passes++;
    }
  };

  const { logs, runs } = plan.status;
  /** @param {GPUBuffer} buffer @param {number} at */
  const word = async (buffer, at) => new Uint32Array(await read(buffer, 4 * at + 4))[at];

  /** Follows the legs to the last, or to one at whose end the run has failed. @returns {Promise<Leg>} */
  const follow = async () => {
    passes = 0;
    for (let leg = plan.legs[0]; ; ) {
      for (const step of leg.steps) take(plan.steps[step]);
      if (!leg.ask || (await word(status, logs[0].countAt)) > 0) return leg;
      if (passes > plan.mostPasses) return { steps: [], error: `the number of passes is past the limit of ${plan.mostPasses}` };
      leg = plan.legs[leg.ask.next + Math.sign(await word(slots[leg.ask.slot], 0))];
    }
  };

  /** @type {Search[]} */
  const searches = logs.map(() => ({ end: [0xffffffff, 0], later: [], records: [] }));
  let words = new Uint32Array();
  let last = plan.legs[0];
  for (let attempt = 0; attempt < runs; attempt++) {
    logs.forEach((log, k) => device.queue.writeBuffer(status, 4 * log.countAt, new Uint32Array([0, ...searches[k].end])));
    last = await follow();
    words = new Uint32Array(await read(status, 4 * plan.status.words));
    if (logs.map((log, k) => narrow(log, searches[k], words)).every(Boolean)) break;
  }
  // Errors arrive late and leave zeros behind, so nothing is shown until there are none.
  for (const error of await Promise.all(scopes.map(() => device.popErrorScope()))) if (error) throw new Error(error.message);
  const [[failure], printed] = searches.map((search) => search.records);
  // A GPU goes on after a failure, with data that means nothing.
  const prints = printed.filter((record) => !failure || record[0] <= failure[0]);
  const { kept } = logs[1];
  if (prints.length > 0) show(prints.length > kept ? `Log: the first ${kept} lines` : "Log", lines(prints.slice(0, kept)).join("\n"), "log");
  if (failure) throw new Error(lines([failure])[0]);
  if (last.error) throw new Error(last.error);
  for (const { name, type, form, bytes, slot, length, lengthAt } of last.outputs ?? []) {
    const count = lengthAt === null ? length : words[lengthAt];
    // Large elements count for more.
    const shown = Math.min(count, Math.ceil(SHOWN / Math.ceil(bytes / 64)));
    const contents = new DataView(await read(slots[slot], shown * bytes));
    const elements = form && Array.from({ length: shown }, (_, k) => value(form, (scalar, at) => number(contents, scalar, k * bytes + at)));
    const text = elements?.join(form?.numbers[0][0].includes(":") ? ",\n" : ", ") ?? new TextDecoder().decode(contents);
    show(`${name}: ${type.replace("[]", `[${count}]`)}`, text + (count > shown ? " …" : ""), `buffer-${name}`);
  }
}

/** @param {string} state @param {string} text */
function finish(state, text) {
  const line = document.querySelector("[role=status]");
  line?.setAttribute("data-state", state);
  line?.replaceChildren(text);
  show("WGSL", plan.wgsl, "output");
}

run().then(() => finish("done", "Done."), (error) => finish("error", String(error.message)));
