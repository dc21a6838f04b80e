function outer ()
  helper ();  # calls the subfunction
end

function helper ()
  spin (0.2);
end
