classdef Counter
  methods
    function self = Counter ()
      spin (0.1);
    end

    function advance (self)
      spin (0.1);
    end
  end
end
