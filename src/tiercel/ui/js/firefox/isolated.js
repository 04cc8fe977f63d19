// What Firefox needs in our isolated world.

import { greet } from "./channel.js";

greet("isolated");
