import { execFileSync } from 'node:child_process';

/** Runs in a process of its own, where the collector can be called and nothing else allocates. */
const script = `
  const { ValueCodec } = await import('./dist/esm/codec/value-codec.js');
  const { TypeRegistry } = await import('./dist/esm/codec/type-registry.js');
  const codec = new ValueCodec(new TypeRegistry([]));
  class Product {}
  const times = (length, make) => Array.from({ length }, (_, i) => make(i));
  const row = (id) => ({ id, sku: 'SKU-' + (1e6 + id), name: 'Wireless keyboard ' + id, price: id + 0.5, tags: ['a', 'b'] });
  const used = () => (gc(), gc(), process.memoryUsage().heapUsed + process.memoryUsage().arrayBuffers);

  const [count, make, readonly] = eval(process.argv[1]);
  const texts = times(2 * count, (i) => Buffer.from(codec.encode(make(i))));
  const hold = (from) => times(count, (i) => codec.hold(texts[from + i].toString(), readonly));
  // The first half fills the codec's cache of shapes, whose size is fixed.
  const warm = hold(0);
  const before = used();
  const held = hold(count);
  const real = used() - before;
  console.log(held.reduce((sum, { bytes }) => sum + bytes, 0) / real, texts.length, warm.length);`;

describe.each([false, true])('the size of a held value (readonly: %s)', (readonly) => {
  it.each([
    ['rows', 20_000, 'row'],
    ['instances with a Date', 10_000, '(i) => Object.assign(new Product(), row(i), { at: new Date(1e12 + i) })'],
    ['lists', 100, '(i) => times(200, (j) => row(i * 200 + j))'],
    ['lists of wide rows', 2000, '() => times(20, (j) => Object.fromEntries(times(40, (k) => ["column" + k, j])))'],
    ['lists with a long key of their own', 5000, '(i) => times(8, (j) => ({ ["k".repeat(2000) + i]: j }))'],
    [
      'lists with many keys of their own',
      2000,
      '(i) => times(8, (j) => Object.fromEntries(times(40, (k) => [i + "-" + k, j])))',
    ],
    ['numbers', 300, '() => times(2000, (j) => j + 0.5)'],
    ['two-byte text', 1000, '(i) => "é世".repeat(1000) + i'],
    ['dictionaries', 200, '(i) => Object.fromEntries(times(500, (j) => ["user-" + i + "-" + j, j]))'],
    ['small dictionaries', 10_000, '(i) => Object.fromEntries(times(10, (j) => ["user-" + i + "-" + j, j]))'],
    ['objects keyed by id', 2000, '(i) => Object.fromEntries(times(50, (j) => [i * 1000 + j * 17, j]))'],
    ['Maps', 500, '() => new Map(times(200, (j) => [j, "value number " + j]))'],
    ['Buffers', 2000, '() => Buffer.alloc(5000)'],
  ])('is close to the memory that it takes: %s', (_, count, make) => {
    const flags = ['--expose-gc', '--input-type=module', '-e', script, `[${count}, ${make}, ${readonly}]`];
    const ratio = parseFloat(execFileSync(process.execPath, flags, { encoding: 'utf8' }));
    expect(ratio).toBeGreaterThan(0.75);
    expect(ratio).toBeLessThan(1.4);
  });
});
