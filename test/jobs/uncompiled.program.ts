import { Test } from '@nestjs/testing';
import { XFetchCacheModule, XFetchCacheService } from 'nestjs-xfetch';

const broken = {
  provide: 'broken',
  inject: [XFetchCacheService],
  useFactory: () => Promise.reject(new Error('a provider failed')),
};

await Test.createTestingModule({
  imports: [XFetchCacheModule.forRoot({ redis: process.argv[2] })],
  providers: [broken],
})
  .compile()
  .catch((error) => console.log(error.message));
