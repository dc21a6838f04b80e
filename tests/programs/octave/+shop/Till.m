classdef Till < handle
  properties (Dependent)
    balance
  end

  methods
    function self = Till ()
      spin (0.1);
    end

    function value = get.balance (self)
      spin (0.1);
      value = 0;
    end

    function ring (self)
      spin (0.1);
    end
  end

  methods (Static)
    function open ()
      spin (0.1);
    end
  end
end
