function self = Legacy ()
  self = class (struct (), "Legacy");
end
