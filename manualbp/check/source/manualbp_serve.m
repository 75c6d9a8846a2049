function manualbp_serve()
  % Answer calls until the requests end. A request is its length in 12 characters, then {name, outputs, {arguments}}.
  % A reply is one marked line: the outputs as JSON, or "!" and the error's identifier, message and stack, with tabs.
  crash_dumps_octave_core(false);
  warning('off', 'all');
  % These would read from the pipe that brings the requests.
  eval('function pause(varargin), end');
  for name = {'input', 'keyboard', 'kbhit'}
    eval(['function varargout = ', name{1}, '(varargin), error("manualbp:input", "input"); end']);
  end
  while true
    count = str2double(fread(stdin, [1, 12], 'char=>char'));
    if isempty(count) || isnan(count)
      break;
    end
    request = eval(fread(stdin, [1, count], 'char=>char'));
    outputs = cell(1, request{2});
    try
      [outputs{:}] = feval(request{1}, request{3}{:});
      reply = encoded(outputs);
    catch failure
      message = regexprep(strrep(failure.message, [pwd(), filesep()], ''), '\s+', ' ');
      reply = ['!', failure.identifier, char(9), message];
      for i = 1:numel(failure.stack)
        [~, name] = fileparts(failure.stack(i).file);
        reply = [reply, sprintf('\t%s:%d', name, failure.stack(i).line)];
      end
    end
    fprintf(stdout, '\n%smanualbp %s\n', char(1), reply);
    fflush(stdout);
  end
end

function text = encoded(value)
  if iscell(value)
    text = '[';
    for i = 1:numel(value)
      text = [text, encoded(value{i}), ','];
    end
    text = [text, 'null]'];
    text = strrep(text, ',null]', ']');
  elseif isnumeric(value) && isreal(value) && ~isempty(value)
    text = sprintf('{"rows": %d, "entries": [%s0]}', size(value, 1), sprintf('%.17g,', full(value)));
  else
    text = '""';
  end
end
