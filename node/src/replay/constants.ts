// A recording holds its constants, and forms derived from them, where V8 cannot see their size. So it is dropped
// as soon as the program frees one, and not when its function is next called or is collected.
import type {Storage} from '../storage';

export interface ConstantHolder {
  readonly constants: ReadonlySet<Storage>;
  readonly isDropped: boolean;
  drop(): void;
}

const holders = new Set<WeakRef<ConstantHolder>>();

function forgetDeadHolders(): void {
  for (const reference of holders) {
    if (reference.deref()?.isDropped ?? true) holders.delete(reference);
  }
}

export function watchConstants(holder: ConstantHolder): void {
  forgetDeadHolders();
  for (const storage of holder.constants) storage.isConstant = true;
  holders.add(new WeakRef(holder));
}

export function dropRecordingsOf(storage: Storage): void {
  forgetDeadHolders();
  for (const reference of holders) {
    const holder = reference.deref();
    if (holder?.constants.has(storage)) holder.drop();
  }
}
