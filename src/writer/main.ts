import { serve } from "./serve";

export { serve };

if (require.main === module && process.argv[2]) serve(process.argv[2], false);
