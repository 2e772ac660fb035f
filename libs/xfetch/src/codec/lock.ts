function refuseChange(): never {
  throw new TypeError('This value is cached with `readonly` and shared between callers. Copy it before changing it.');
}

function shadows(methods: string[]): [string, PropertyDescriptor][] {
  return methods.map((name) => [name, { value: refuseChange }]);
}

const DATE_PARTS = ['FullYear', 'Month', 'Date', 'Hours', 'Minutes', 'Seconds', 'Milliseconds'];
const DATE_LOCKS = shadows(['setTime', 'setYear', ...DATE_PARTS.flatMap((part) => [`set${part}`, `setUTC${part}`])]);
const MAP_LOCKS = shadows(['set', 'delete', 'clear']);
const SET_LOCKS = shadows(['add', 'delete', 'clear']);

/**
 * Freezes one object of this realm. The mutators of a Date, Map or Set are shadowed by hidden own properties rather
 * than by a subclass, so that it stays strictly equal to an unlocked one.
 */
export function lock<T>(value: T): T {
  const locks =
    value instanceof Date ? DATE_LOCKS : value instanceof Map ? MAP_LOCKS : value instanceof Set && SET_LOCKS;
  if (locks) for (const [name, descriptor] of locks) Object.defineProperty(value, name, descriptor);
  return Object.freeze(value);
}

/**
 * Whether a built-in has own properties that carry data. Locks do not, and a locked value may be cached again or be a
 * key. Nor does the hidden `constructor` that fake timers give each Date.
 */
export function hasAddedProperties(value: object): boolean {
  return Reflect.ownKeys(value).some((key) => {
    const property = Object.getOwnPropertyDescriptor(value, key)!;
    return property.value !== refuseChange && (key !== 'constructor' || property.enumerable);
  });
}
