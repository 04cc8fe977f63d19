// See forms.py.

/** `name` with the suffix means `name` on every object, but no field of a form can hide it. */
export function defineAliases(names, suffix) {
  const owners = [EventTarget, Node, Document, DocumentFragment, Element, HTMLElement].map((kind) => kind.prototype);
  for (const name of names) {
    const define = (owner, member) => Object.defineProperty(owner, `${name}${suffix}`, { ...member, enumerable: false, configurable: true });
    define(Object.prototype, {
      get() {
        return this[name];
      },
      set(value) {
        this[name] = value;
      },
    });
    for (const owner of owners) {
      if (Object.hasOwn(owner, name)) define(owner, Object.getOwnPropertyDescriptor(owner, name));
    }
  }
}
