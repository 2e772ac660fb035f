// Preloaded into the rig's processes, to show that a run notices a broken cache.
import { XFetchCacheService } from 'nestjs-xfetch';

XFetchCacheService.prototype.invalidateTags = async () => true;
